"""Tables, trees and text for a terminal."""
