"""The providers as their clients meet them, behind a loopback proxy that never forwards."""

import base64
import datetime as dt
import json
import ssl
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import numpy as np
import zarr
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PASSWORD = "a-password-for-the-stand-in"
FILES_HOST = "obdaac-tea.earthdatacloud.nasa.gov"
SST_HOST = "oceandata.sci.gsfc.nasa.gov"
BUCKETS_HOST = "s3.waw3-1.cloudferro.com"
PSL_HOST = "psl.noaa.gov"
OISST_HOSTS = (
    "noaa-cdr-sea-surface-temp-optimum-interpolation-pds.s3.amazonaws.com",
    "www.ncei.noaa.gov",
)
HOSTS = (
    *(PSL_HOST, *OISST_HOSTS, "coastwatch.pfeg.noaa.gov", "coastwatch.noaa.gov"),
    *("pae-paha.pacioos.hawaii.edu", "oceanwatch.pifsc.noaa.gov"),
    *("urs.earthdata.nasa.gov", "cmr.earthdata.nasa.gov", FILES_HOST, SST_HOST),
    *("auth.marine.copernicus.eu", BUCKETS_HOST, "stac.marine.copernicus.eu"),
)


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Providers:
    """`faults` maps part of a URL to the replies that it gives, in turn, before its usual one."""

    requests: list = field(default_factory=list)
    faults: dict = field(default_factory=dict)
    granules: dict = field(default_factory=dict)  # name: (short name, revision, bytes)
    datasets: dict = field(default_factory=dict)  # id: (STAC item, Zarr files)
    servers: dict = field(default_factory=dict)  # host: a call that answers its URLs

    def reset(self):
        self.__init__()

    def answer(self, url, headers, body):
        self.requests.append(url)
        for part, replies in self.faults.items():
            if part in url and replies:
                return replies.pop(0)
        parts = urlsplit(url)
        if parts.hostname in self.servers:
            return self.servers[parts.hostname](url)
        if parts.hostname.endswith("nasa.gov"):
            return self._nasa(parts, headers)
        return self._copernicus(parts.path, body)

    def _nasa(self, url, headers):
        if url.path.endswith("find_or_create_token"):
            given = base64.b64decode(headers.get("Authorization", " ").split(" ")[1])
            if not given.endswith(PASSWORD.encode()):
                return Reply({"error": "invalid_credentials"}, 401)
            return Reply({"access_token": "a-bearer-token", "expiration_date": "01/01/2099"})
        if url.hostname in (FILES_HOST, SST_HOST):
            return Reply(self.granules[url.path.rpartition("/")[2]][2])
        if not url.path.endswith("granules.umm_json"):
            return Reply({})
        query = {key.removesuffix("[]"): values[0] for key, values in parse_qs(url.query).items()}
        items = [
            {
                "meta": {"concept-id": f"G{copy}", "provider-id": "OB", "revision-date": revision},
                "umm": {"RelatedUrls": [{"Type": "GET DATA", "URL": f"https://{host}/{name}"}]},
            }
            for name, (short_name, revision, _) in self.granules.items()
            if short_name == query["short_name"]
            and fnmatchcase(name, query["readable_granule_name"])
            for host in [SST_HOST if ".SST." in name else FILES_HOST]
            for copy in (1, 2)  # the catalogue lists many files twice
        ]
        page = items if int(query["page_size"]) else []
        return Reply({"items": page}, headers={"CMR-Hits": len(items)})

    def publish(self, dataset_id, version, record, updated=None, chunk_days=100):
        """Serve a record as Copernicus does: Zarr 2, float32 axes, and elevation for depth."""
        record = record.rename(lat="latitude", lon="longitude")
        for name in {"thetao", "so", "uo", "vo"} & set(record):
            levels = np.array([-5.078224, -1.541375, -0.49402499], "f4")
            record[name] = record[name].expand_dims(elevation=levels, axis=1).copy()
            record[name][:, :2] -= 3
            record[name][:, 0, :, :5] = np.nan  # the west is shallow
        stamps = record.time.to_numpy().astype("datetime64[ms]").astype(int).tolist()
        views = {"time": {"min": stamps[0], "max": stamps[-1], "step": 86_400_000}}
        for axis in ("latitude", "longitude"):
            record[axis] = record[axis].astype("f4")
            views[axis] = {
                "min": float(record[axis][0]),
                "max": float(record[axis][-1]),
                "step": 1 / 12,
            }
        if "elevation" in record.dims:
            views["elevation"] = {"values": record.elevation.to_numpy().tolist()}
        files = {}
        chunks = {name: {"chunks": (chunk_days, *x.shape[1:])} for name, x in record.items()}
        record.to_zarr(
            zarr.storage.MemoryStore(files), zarr_format=2, consolidated=True, encoding=chunks
        )
        axes = {"time": "t", "latitude": "y", "longitude": "x", "elevation": "z"}
        item = {
            "type": "Feature",
            "stac_version": "1.0.0",
            "id": f"{dataset_id}_{version}",
            "geometry": None,
            "links": [],
            "properties": {
                "datetime": "2020-01-01T00:00:00Z",
                "admp_updated_data": updated,
                "cube:dimensions": {name: {"axis": axis} for name, axis in axes.items()},
                "cube:variables": {
                    name: {"id": name, "dimensions": list(x.dims), "standardName": name}
                    for name, x in record.items()
                },
            },
            "assets": {
                "timeChunked": {
                    "href": f"https://{BUCKETS_HOST}/arco/{dataset_id}/timeChunked.zarr",
                    "type": "application/vnd+zarr",
                    "viewDims": {
                        name: {
                            "chunkLen": chunk_days,
                            "coords": coords,
                            "units": UNITS.get(name, ""),
                        }
                        for name, coords in views.items()
                    },
                }
            },
        }
        self.datasets[dataset_id] = item, {key: value.to_bytes() for key, value in files.items()}

    def _copernicus(self, path, body):
        root, name = f"https://{BUCKETS_HOST}/mdl-metadata", path.rpartition("/")[2]
        if name == "token":
            accepted = PASSWORD.encode() in body
            return (
                Reply({"access_token": "t"}) if accepted else Reply({"error": "invalid_grant"}, 400)
            )
        if path.startswith("/arco/"):
            _, _, dataset_id, _, key = path.split("/", 4)
            content = self.datasets[dataset_id][1].get(key)
            return Reply(status=403) if content is None else Reply(content)
        if name == "dataset.stac.json":
            return Reply(self.datasets[path.split("/")[-2][:-7]][0])
        stac = {"stac_version": "1.0.0", "id": "PHY", "description": "A stand-in"}
        services = ("mds", "mds/serverlessArco", "mds/serverlessArco/meta")
        documents = {
            "userinfo": {"preferred_username": "a-user"},
            "clientsConfigV1.json": {
                "clientVersions": dict.fromkeys(services, ">=1.0.0"),
                "catalogues": [
                    {
                        "stac": f"{root}/catalog.stac.json",
                        "stacRoot": root,
                        "idMapping": f"{root}/ids",
                    }
                ],
            },
            "ids": dict.fromkeys(self.datasets, "PHY"),
            "catalog.stac.json": stac
            | {"type": "Catalog", "links": [{"rel": "child", "href": "PHY/product.stac.json"}]},
            "product.stac.json": stac
            | {
                "type": "Collection",
                "license": "other",
                "extent": {
                    "spatial": {"bbox": [[-180, -80, 180, 90]]},
                    "temporal": {"interval": [[None, None]]},
                },
                "links": [
                    {"rel": "item", "href": f"{item['id']}/dataset.stac.json"}
                    for item, _ in self.datasets.values()
                ],
            },
        }
        return Reply(documents[name]) if name in documents else Reply(status=404)


UNITS = {"time": "milliseconds since 1970-01-01 00:00:00Z (no leap seconds)"}


@contextmanager
def providers(folder):
    """Yield the stand-in, and the environment that sends clients to it."""
    world, tls = Providers(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate = _certificate(folder)
    tls.load_cert_chain(certificate)

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm, host = "HTTP/1.1", True, ""

        def do_CONNECT(self):
            self.host = self.path.partition(":")[0]
            self.send_response(200)
            self.end_headers()
            self.request = tls.wrap_socket(self.request, server_side=True)
            self.setup()
            self.close_connection = False

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            url = f"https://{self.host}{self.path}" if self.host else self.path
            reply = world.answer(url, self.headers, body)
            content = (
                reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            )
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(content)} | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)
            if "Content-Length" in reply.headers:  # a download that is cut short
                self.close_connection = True
                self.request.shutdown(2)

        do_POST = do_PUT = do_HEAD = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        proxy = f"http://127.0.0.1:{server.server_port}"
        yield (
            world,
            {
                "HTTPS_PROXY": proxy,
                "HTTP_PROXY": proxy,
                "REQUESTS_CA_BUNDLE": str(certificate),
                "SSL_CERT_FILE": str(certificate),
                "EARTHDATA_USERNAME": "a-user",
                "EARTHDATA_PASSWORD": PASSWORD,
                "COPERNICUSMARINE_SERVICE_USERNAME": "a-user",
                "COPERNICUSMARINE_SERVICE_PASSWORD": PASSWORD,
                "COPERNICUSMARINE_HTTPS_RETRIES": "0",
            },
        )
        server.shutdown()


def _certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), dt.datetime.now(dt.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "stand-in")])
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - dt.timedelta(1), now + dt.timedelta(1)
        )
        .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, HOSTS)), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path = folder / "stand-in.pem"
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path
