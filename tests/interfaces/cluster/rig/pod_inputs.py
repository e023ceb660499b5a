"""Turns a pod's spec into the variables and folders that its container gets."""

import base64
import re
from pathlib import Path


def expand(text, variables):
    """As the kubelet does: $$ is $, and an unknown $(NAME) stays."""
    return re.sub(
        r"\$\$|\$\(([^)]*)\)", lambda found: variables.get(found[1], found[0]) if found[1] is not None else "$", text
    )


class PodInputs:
    """Raises ApiError or KeyError while something that the pod names is missing."""

    def __init__(self, api, pod, address):
        self._api = api
        self._pod = {**pod, "status": {"podIP": address}}
        self._container = pod["spec"]["containers"][0]
        self._base = f"/api/v1/namespaces/{pod['metadata']['namespace']}"

    def variables(self):
        found = {}
        for source in self._container.get("envFrom", []):
            kind = "secret" if "secretRef" in source else "configMap"
            for name, value in self._data(kind, source[f"{kind}Ref"]["name"]).items():
                found[source.get("prefix", "") + name] = value.decode()
        for entry in self._container.get("env", []):
            match entry.get("valueFrom"):
                case None:
                    value = expand(entry.get("value", ""), found)
                case {"fieldRef": field}:
                    value = self._field(field)
                case {"secretKeyRef": source}:
                    value = self._data("secret", source["name"])[source["key"]].decode()
                case {"configMapKeyRef": source}:
                    value = self._data("configMap", source["name"])[source["key"]].decode()
                case other:
                    raise NotImplementedError(f"the test kubelet cannot read {other}")
            found[entry["name"]] = value
        # Pods share one network here, so "every address" must mean the pod's own.
        if found.get("TABYARD_HOST") == "0.0.0.0":
            found["TABYARD_HOST"] = self._pod["status"]["podIP"]
        return found

    def mounts(self, folder):
        """Fills the volumes under `folder`. Returns {mount path: (folder, is read-only)}."""
        volumes = {
            each["name"]: self._volume(each, folder / each["name"]) for each in self._pod["spec"].get("volumes", [])
        }
        return {
            Path(mount["mountPath"]): (volumes[mount["name"]], mount.get("readOnly", False))
            for mount in self._container.get("volumeMounts", [])
        }

    def _volume(self, volume, folder):
        if claim := volume.get("persistentVolumeClaim"):
            name = self._api.get(f"{self._base}/persistentvolumeclaims/{claim['claimName']}")["spec"]["volumeName"]
            return Path(self._api.get(f"/api/v1/persistentvolumes/{name}")["spec"]["hostPath"]["path"])
        folder.mkdir(parents=True, exist_ok=True)
        for source in volume["projected"]["sources"] if "projected" in volume else [volume]:
            for name, content in self._files(source).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
        return folder

    def _files(self, source):
        match source:
            case {"emptyDir": _}:
                return {}
            case {"secret": named} | {"configMap": named}:
                data = self._data(
                    "secret" if "secret" in source else "configMap", named.get("secretName") or named["name"]
                )
                return {item["path"]: data[item["key"]] for item in named["items"]} if "items" in named else data
            case {"downwardAPI": {"items": items}}:
                return {item["path"]: self._field(item["fieldRef"]).encode() for item in items}
            case {"serviceAccountToken": {"path": path}}:
                return {path: self._token().encode()}
        raise NotImplementedError(f"the test kubelet cannot mount {source}")

    def _data(self, kind, name):
        data = self._api.get(f"{self._base}/{kind.lower()}s/{name}").get("data", {})
        return {key: base64.b64decode(value) if kind == "secret" else value.encode() for key, value in data.items()}

    def _field(self, reference):
        if keyed := re.fullmatch(r"metadata\.(\w+)\['(.+)'\]", reference["fieldPath"]):
            return self._pod["metadata"].get(keyed[1], {}).get(keyed[2], "")
        part, name = reference["fieldPath"].split(".")
        return self._pod[part][name]

    def _token(self):
        metadata = self._pod["metadata"]
        owner = {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"], "uid": metadata["uid"]}
        path = f"{self._base}/serviceaccounts/{self._pod['spec']['serviceAccountName']}/token"
        return self._api.post(path, {"spec": {"boundObjectRef": owner, "expirationSeconds": 86400}})["status"]["token"]
