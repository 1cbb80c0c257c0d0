"""The messages between the application and a worker, and how they are framed.

The application sends one request at a time. The worker answers with any number of events, then
with `Done` or `Refused`. Only `Cancel` may be sent in between.
"""
