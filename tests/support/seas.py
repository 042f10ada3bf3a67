"""Small simulated seas with a config, for tests of whole cycles."""

import json
from datetime import date

from oceancast.demo.sea import Sea

SEA = Sea((-150, -41, -149.5, -40.5), date(2019, 1, 1), date(2025, 2, 10))
SECRET = "whsec_" + "c2VjcmV0LWZvci10aGUtdGVzdHMtb25seS0wMTIz"
SITE = '[[sites]]\nname = "Bay"\nlat = -40.75\nlon = -149.8\n'
HOOK = '[[webhooks]]\nurl_env = "HOOK_URL"\nsecret_env = "HOOK_SECRET"\n'


def write_config(folder, store, *, top="", baseline="[2019, 2023]", tables=SITE + HOOK):
    """The input is sea.nc, beside the config."""
    config = folder / "region.toml"
    config.write_text(
        f'name = "bay"\nstore = {json.dumps(str(store))}\n{top}\n'
        '[physics]\nsource = "files"\npaths = ["sea.nc"]\neffort = "quick"\n'
        f"[heatwaves]\nbaseline = {baseline}\n{tables}",
        encoding="utf-8",
    )
    return config


def events(receiver, topic=""):
    received = (json.loads(body) for _, body in receiver.requests if body)
    return [event for event in received if event["type"].startswith(f"oceancast.{topic}")]
