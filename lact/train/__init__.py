"""Curriculum fine-tuning."""
