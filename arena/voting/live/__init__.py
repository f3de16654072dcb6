"""Battles in which the voter chats with two models."""
