"""Estimates of what TPUs cost."""
