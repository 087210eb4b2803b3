"""The pages of the manual that hold figures. Each is a template here, which measures what it shows."""
