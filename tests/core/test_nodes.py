from ipaddress import ip_network

from hypothesis import given
from hypothesis import strategies as st

from sentinel.core.nodes import is_address, kind_of


@given(st.ip_addresses())
def test_no_address_passes_for_a_node_that_telemetry_names(address):
    assert all(map(is_address, [str(address), address.exploded, str(ip_network(address))]))


@given(st.text())
def test_no_name_in_telemetry_passes_for_an_address(name):
    assert kind_of(f"obs:{name}") == "obs"
