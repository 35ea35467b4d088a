"""The definitions that say when: schedules, calendars and windows."""
