"""A stand-in for a network plugin that enforces NetworkPolicy: it turns the real policies into iptables on the node.

It knows what envclone's policies use: selectors by labels, and ports.
"""

import threading
from contextlib import contextmanager

CHAIN = "TEST-POLICY"
SIDES = {"ingress": ("-d", "-s", "from"), "egress": ("-s", "-d", "to")}
PODS = "10.244.0.0/24"


def rules_of(pods, policies):
    def chosen(selector, policy):
        labels, namespace = selector.get("matchLabels", {}).items(), policy["metadata"]["namespace"]
        those = (
            pod
            for pod in pods
            if pod["metadata"]["namespace"] == namespace and labels <= pod["metadata"]["labels"].items()
        )
        return [pod["status"]["podIP"] for pod in those if "podIP" in pod["status"]]

    for side, (own, other, key) in SIDES.items():
        for policy in policies:
            for address in chosen(policy["spec"]["podSelector"], policy):
                for rule in policy["spec"].get(side, ()):
                    peers = [
                        f"{other} {peer}" for each in rule.get(key, ()) for peer in chosen(each["podSelector"], policy)
                    ]
                    ports = [f"-p {port['protocol']} --dport {port['port']}" for port in rule.get("ports", ())]
                    for peer in peers if key in rule else [""]:
                        yield from (
                            f"-A {CHAIN}-{side} {own} {address} {peer} {port} -j RETURN" for port in ports or [""]
                        )
        # Also for a pod that it has not yet heard of.
        yield f"-A {CHAIN}-{side} {own} {PODS} -j DROP"


@contextmanager
def enforcing(cluster):
    def program():
        things = cluster.get("pods,networkpolicies", "-A")
        pods, policies = ([each for each in things if each["kind"] == kind] for kind in ("Pod", "NetworkPolicy"))
        lines = ["*filter", *(f":{CHAIN}{end} -" for end in ("", "-ingress", "-egress"))]
        lines.append(f"-A {CHAIN} -m conntrack --ctstate ESTABLISHED,RELATED -j RETURN")
        lines += [*(f"-A {CHAIN} -j {CHAIN}-{side}" for side in SIDES), *rules_of(pods, policies), "COMMIT", ""]
        cluster.run("iptables-restore", "--noflush", "--wait", given="\n".join(lines))

    def keep_up():
        while not is_over.wait(0.1):
            program()

    program()
    is_over, thread = threading.Event(), threading.Thread(target=keep_up)
    for chain in ("INPUT", "FORWARD"):
        cluster.run("iptables", "--wait", "-t", "filter", "-I", chain, "-j", CHAIN)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
        for chain in ("INPUT", "FORWARD"):
            cluster.run("iptables", "--wait", "-D", chain, "-j", CHAIN)
