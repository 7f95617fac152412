"""The console in headless Chromium, on real workers."""
