"""Signals: sound, ECG, motion sensors and other series, with any number of channels."""
