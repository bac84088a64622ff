"""The built-in prompt and completion templates."""
