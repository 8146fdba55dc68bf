"""The methods that keep a cascade's trees and change the values in their cells."""
