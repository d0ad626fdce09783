"""What CI says about one commit."""
