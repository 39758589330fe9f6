"""The registry page: judge a model on an uploaded registry, calibrate one to it, or train one."""
