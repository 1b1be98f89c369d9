"""Messages in, flows out. It takes bytes and times, never a socket or a clock."""

import logging
from collections import Counter, OrderedDict
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from sentinel_flows.netflow.batch import Batch, Stamp, sampling_rate
from sentinel_flows.netflow.early import EarlySets
from sentinel_flows.netflow.exporters import Domain
from sentinel_flows.netflow.fields import Records
from sentinel_flows.netflow.messages import (
    FIRST_DATA_SET,
    HEADERS,
    IPFIX,
    TEMPLATE_SETS,
    V5,
    V9,
    Malformed,
    Message,
    parse,
    version_of,
)
from sentinel_flows.netflow.templates import V5_FIELDS, Template, parse_templates
from sentinel_flows.netflow.times import BOOT_TIME

log = logging.getLogger(__name__)

MAX_DOMAINS, MAX_TEMPLATES = 4096, 8192
PLACE_VERSION = 1
MALFORMED = "malformed (messages)"
LOST = {True: "lost on the way (datagrams)", False: "lost on the way"}
"""By whether the version is 9."""


class Key(NamedTuple):
    exporter: str
    version: int
    domain: int


class Decoder:
    def __init__(self, skipped: Counter[str], live: bool = False) -> None:
        self.batch = Batch(skipped, live)
        self.early = EarlySets(skipped)
        self._skipped, self._live = skipped, live
        self._domains: OrderedDict[Key, Domain] = OrderedDict()
        self._templates: OrderedDict[tuple[Key, int], Template] = OrderedDict()
        self._place: dict[str, Any] | None = None

    def feed(self, data: bytes, exporter: str, arrived: float | None = None, damage: str = MALFORMED) -> None:
        """Decode one message into `batch`. If it is not whole, it is counted under `damage`."""
        try:
            message = parse(data)
        except Malformed:
            self._skipped[damage if version_of(data) in HEADERS else "not NetFlow v5, v9 or IPFIX"] += 1
            return
        key = Key(exporter, message.version, message.domain)
        domain = self._domain(key)
        if hash(data) == domain.last_hash:  # as in a capture on two interfaces
            self._skipped["received twice (messages)"] += 1
            return
        domain.last_hash = hash(data)
        domain.set_clock(message, arrived, self._live)
        domain.note_sampling(message.sampling)
        count, whole = self._read_sets(message, key, domain)
        if not (whole and message.whole):
            self._skipped[damage] += 1
            count = None
        if lost := domain.lost_before(message, count):
            self._skipped[LOST[message.version == V9]] += lost

    def place(self) -> dict[str, Any]:
        """What a decoder needs to go on after a restart. It is the same object until that changes."""
        if self._place is None:
            self._place = {
                "version": PLACE_VERSION,
                "templates": [
                    [*key, number, template.options, list(map(list, template.fields))]
                    for (key, number), template in self._templates.items()
                    if key.version != V5
                ],
                "boots": [
                    [*key, domain.boot]
                    for key, domain in self._domains.items()
                    if key.version == IPFIX and not isnan(domain.boot)
                ],
            }
        return self._place

    def restore(self, place: Any) -> None:
        try:
            for exporter, version, domain, number, options, fields in place["templates"]:
                template = Template(version, tuple((int(name), int(size)) for name, size in fields), options)
                self._define(Key(exporter, version, domain), number, template)
            for exporter, version, domain, boot in place["boots"]:
                self._domain(Key(exporter, version, domain)).boot = float(boot)
        except (Malformed, LookupError, TypeError, ValueError):
            log.warning("The saved NetFlow templates are damaged. Records wait for new ones.")

    def _domain(self, key: Key) -> Domain:
        if key not in self._domains:
            self._domains[key] = Domain(key.exporter)
            if len(self._domains) > MAX_DOMAINS:
                self._domains.popitem(last=False)
        self._domains.move_to_end(key)
        return self._domains[key]

    def _read_sets(self, message: Message, key: Key, domain: Domain) -> tuple[int | None, bool]:
        """The number of records, or None if a template is missing, and whether every set was sound."""
        if message.version == V5 and (key, FIRST_DATA_SET) not in self._templates:
            self._define(key, FIRST_DATA_SET, Template(V5, V5_FIELDS))
        count, counted, whole, defined = 0, True, True, {}
        for number, data in message.sets:
            stamp = Stamp(message.exported, domain.boot, domain.correction)
            if number < FIRST_DATA_SET:
                try:
                    options = number == TEMPLATE_SETS[key.version][1]
                    for new, template in parse_templates(data, key.version, options):
                        defined[new] = self._define(key, new, template)
                except Malformed:
                    whole = False
            elif (key, number) in self._templates:
                self._templates.move_to_end((key, number))
                records, sound = self._read_data(domain, self._templates[key, number], data, stamp)
                count, whole = count + records, whole and sound
            else:
                self.early.hold((key, number), data, stamp)
                counted = False
        # Only now, since the rest of the message may have given the boot time that these sets need.
        for number, template in defined.items():
            for data, stamp in self.early.release((key, number), message.exported + domain.correction):
                stamp = stamp._replace(boot=domain.boot) if isnan(stamp.boot) else stamp
                whole &= self._read_data(domain, template, data, stamp)[1]
        return count if counted else None, whole

    def _define(self, key: Key, number: int, template: Template) -> Template:
        known = self._templates.get((key, number))
        if not known or (known.fields, known.options) != (template.fields, template.options):
            self._templates[key, number], self._place = template, None
        self._templates.move_to_end((key, number))
        if len(self._templates) > MAX_TEMPLATES:
            self._templates.popitem(last=False)
            self._skipped["over the limit (templates)"] += 1
        return self._templates[key, number]

    def _read_data(self, domain: Domain, template: Template, data: bytes, stamp: Stamp) -> tuple[int, bool]:
        records, sound = template.records(data)
        if records and template.options:
            options = Records(template, records)
            domain.note_sampling(sampling_rate(options))
            boot = np.nan_to_num(options.filled(BOOT_TIME)).max() / 1000
            if boot and template.version == IPFIX and boot != domain.boot:
                domain.boot, self._place = float(boot), None
        elif records:
            self.batch.add(domain, template, records, stamp)
        return len(records) // template.size, sound
