"""Turn what bellmark 0.1.0 saved, a dump of its own records, into the plain data of version 2.

The names here are those in the old files and those of the format. None is a class of the package.
"""
