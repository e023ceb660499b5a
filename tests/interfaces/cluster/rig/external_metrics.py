"""Stands in for a metrics adapter, so that the real autoscaler has something to read."""

import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.interfaces.cluster.rig.api import ApiError, now
from tests.interfaces.cluster.rig.waiting import wait_for

_METRIC = "tabyard_warm_pods_wanted"
_GROUP, _VERSION = "external.metrics.k8s.io", "v1beta1"
_API = f"{_GROUP}/{_VERSION}"
_SERVICES = "/api/v1/namespaces/kube-system/services"
_REGISTRY = "/apis/apiregistration.k8s.io/v1/apiservices"
_NAME = "external-metrics"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == f"/apis/{_API}":
            resource = {"name": _METRIC, "namespaced": True, "kind": "ExternalMetricValueList", "verbs": ["get"]}
            body = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": _API, "resources": [resource]}
        elif url.path.endswith(f"/{_METRIC}"):
            pool = parse_qs(url.query).get("labelSelector", [""])[0].removeprefix("pool=")
            series = {"metricName": _METRIC, "metricLabels": {"pool": pool}, "timestamp": now()}
            items = [series | {"value": f"{round(value * 1000)}m"} for value in self.server.read(pool)]
            body = {"kind": "ExternalMetricValueList", "apiVersion": _API, "metadata": {}, "items": items}
        else:
            self.send_error(404)
            return
        content = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class ExternalMetrics:
    """Serves `read(pool)`, a number for each gateway replica, as tabyard_warm_pods_wanted."""

    def __init__(self, plane, read):
        self._plane = plane
        self._read = read

    def __enter__(self):
        plane = self._plane
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(plane.certificate, plane.certificate.with_suffix(".key"))
        self._server = ThreadingHTTPServer((plane.address, 0), _Handler)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self._server.read = self._read
        threading.Thread(target=self._server.serve_forever, args=[0.1], daemon=True).start()
        try:
            spec = {"type": "ExternalName", "externalName": plane.address}
            plane.api.post(_SERVICES, {"metadata": {"name": _NAME}, "spec": spec})
            spec = {
                "group": _GROUP,
                "version": _VERSION,
                "service": {"namespace": "kube-system", "name": _NAME, "port": self._server.server_port},
                "insecureSkipTLSVerify": True,
                "groupPriorityMinimum": 100,
                "versionPriority": 100,
            }
            plane.api.post(_REGISTRY, {"metadata": {"name": f"{_VERSION}.{_GROUP}"}, "spec": spec})
            wait_for(lambda: plane.api.answers(f"/apis/{_API}"), "the external metrics API")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for path in (f"{_REGISTRY}/{_VERSION}.{_GROUP}", f"{_SERVICES}/{_NAME}"):
            with suppress(ApiError):
                self._plane.api.delete(path)
        self._server.shutdown()
        self._server.server_close()
