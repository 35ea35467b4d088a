"""Who may do what. Every way in asks these functions, which do no input or output."""
