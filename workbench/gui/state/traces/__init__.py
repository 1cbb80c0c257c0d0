"""The state of the Schedule page, which its widgets and its commands share.

Get each with `workspace.service`.
"""

PAGE = "Schedule"
