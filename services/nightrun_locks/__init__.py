"""Decides who goes next, and on which agent."""
