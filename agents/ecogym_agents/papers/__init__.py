"""Rerun both papers' simulations, and judge their claims by rules that are fixed here."""
