"""Putting a study right. No journal is edited: each change is a record in sourcedata/corrections."""
