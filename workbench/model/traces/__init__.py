"""Schedule traces as plain data: TVM's instructions, what replaying them gives, and their edits.

Nothing here needs TVM, so a trace lists, prints and is checked before any worker sees it.
"""

ABILITY = "apply schedule traces"
APPLY_TRACE = "schedule.ApplyTrace"
APPLY_DATABASE = "schedule.ApplyDatabase"
