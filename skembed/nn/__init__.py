"""Torch layers and the skorch trainer."""
