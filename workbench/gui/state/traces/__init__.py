"""The state of the Schedule page, which its widgets and its commands share."""

PAGE = "Schedule"
