"""What the window knows, as models that the widgets subscribe to. No widgets here."""
