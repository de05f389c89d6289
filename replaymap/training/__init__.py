"""SFT and GRPO on DeepSpeed."""

import logging

# DeepSpeed writes its notices to standard output, from the moment that it is imported.
logging.getLogger("DeepSpeed").addFilter(lambda record: record.levelno >= logging.ERROR)
