"""Sends events at least once, and only after the pages that they tell of.

Whoever is about to store a change first puts a *note* with the events that it would call for. When
the pages are written, it sends those that came true, and deletes the note. If it cannot send, it
leaves them in a *ready* note. The sweep takes up both kinds.
"""
