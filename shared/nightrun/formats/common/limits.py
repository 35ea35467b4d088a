"""How much one load may hold."""

MAX_FILE_BYTES = 64 * 2**20
MAX_DEFINITIONS = 200_000
MAX_ERRORS = 1_000
"""Reading stops here, which also bounds the time spent on suggestions."""
MAX_JIL_ATTRIBUTES = 10_000
"""In one statement."""
MAX_JIL_PIECES = 100_000
"""Lines, quoted strings and the like in one value. The model's limit on text is the tighter one."""
MAX_YAML_DEPTH = 32
MAX_YAML_WEIGHT = 128 * 2**20
"""Characters in a file once its aliases and defaults are written out, with `NODE_WEIGHT` more for each value."""
NODE_WEIGHT = 20
MAX_XML_BYTES = 4 * 2**20
MAX_XML_DEPTH = 32
MAX_XML_ELEMENTS = 50_000
MAX_XML_ERRORS = 10
"""In one file, so that one broken file does not stop the reading of a whole folder."""
MAX_XML_INCLUDES = 20
"""In one file, with those of the files that it includes."""
MAX_ARCHIVE_BYTES = 256 * 2**20
"""Once unpacked."""
MAX_ARCHIVE_MEMBERS = 100_000
MAX_MEMBER_BYTES = 8 * 2**20
