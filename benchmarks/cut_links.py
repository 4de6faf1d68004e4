"""A cluster of network namespaces, whose links are cut while nurses answer.

Usage, as root, with nginx, PostgreSQL, Redis and iproute2: python -m benchmarks.cut_links
"""

import sys

from tests.deployment.cut_links import run_on_hosts_of_its_own

if __name__ == "__main__":
    sys.exit(run_on_hosts_of_its_own())
