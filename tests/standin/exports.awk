# Writes the linker's version script for one release: all that matches `pattern`, except for the
# symbols that a `releases` file gives to a later one.
BEGIN { print "{ global: " pattern "; local:" }
/^[0-9]/ && $1 > release + 0 { for (field = 2; field <= NF; field++) print "  " $field ";" }
END { print "  *; };" }
