"""Usage: peak.py COMMAND... Runs it quietly, and prints its peak resident memory in MiB."""
import resource
import subprocess
import sys

subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, close_fds=False, check=True)
# In one write, since a launcher mixes its ranks' output.
sys.stdout.write(f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024}\n")
