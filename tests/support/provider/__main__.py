import argparse
import time

from tests.support.provider import Provider

parser = argparse.ArgumentParser()
parser.add_argument("--host", default="127.0.0.1")
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--latency", type=float, default=0)
parser.add_argument("--lifetime", type=float, default=3600)
options = parser.parse_args()
provider = Provider(options.latency, keep_requests=False).start(options.host, options.port)
print(provider.url, flush=True)
time.sleep(options.lifetime)
