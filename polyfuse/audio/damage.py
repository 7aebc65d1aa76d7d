"""Decodes one track past its bad packets, with silence in place of the sound that they held."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import av

from polyfuse.audio.limits import DAMAGED, MOST_LOST, UnreadableError, require_short
from polyfuse.audio.truncation import is_cut_short, kind_of, stated_seconds, states_length

# These have no clock, only one frame after another, so what was lost is told from its size.
_BARE = {"aac", "ac3", "dts", "eac3", "mp3"}
# These drop a frame or page that fails its checksum, and only their clock shows it: by a leap of
# more than so many seconds. In others, a leap is a recorder's pause.
_LEAST_LEAP = {"flac": 0.001, "ogg": 0.1}
# A bad last packet is the only sign that these were cut. In others, it may be a tag.
_ENDING_ON_A_PACKET = {"aac", "asf", "flac", "flv", "mpeg", "mpegts"}

_LONG_TAG = re.compile(rb"APETAGEX|LYRICSBEGIN")
_ID3V1_BYTES = 128
_MOST_PASSED_BYTES = 1 << 20


class Track:
    """One sound track of an open file, to be read once."""

    def __init__(self, file: BinaryIO, container: av.container.InputContainer, index: int) -> None:
        self._file = file
        self._container = container
        self._stream = container.streams.audio[index]
        self._kind = kind_of(container)
        self._stated = stated_seconds(container, self._stream)
        #: The packets that have failed since the last frame.
        self._skipped = _Skipped()
        self._bytes = self._passed = 0
        self._decoded = self._filled = self._lost = 0.0
        #: The file's own time at the end of the last frame.
        self._clock: float | None = None

    def frames(self) -> Iterator[av.AudioFrame]:
        """Yield the sound, and refuse it if it is cut short or much of it is lost."""
        if self._stream.codec_context is None:
            raise UnreadableError(
                "its sound is in a format that FFmpeg cannot decode", "Convert it"
            )
        require_short(self._stated)
        least_leap = _LEAST_LEAP.get(self._kind)
        for frame in self._good_frames():
            time = frame.time
            seconds = max(frame.samples, 1) / max(frame.sample_rate, 1)
            self._decoded += seconds
            if self._skipped.size or (least_leap and self._leap(time) > least_leap):
                yield from _silence(self._bridge(time, seconds), frame)
            self._clock = ((self._clock or 0) if time is None else time) + seconds
            yield frame
        self._require_whole()

    def _good_frames(self) -> Iterator[av.AudioFrame]:
        for packet in self._packets():
            try:
                frames = packet.decode()
            except av.MemoryError:
                raise
            except av.FFmpegError:
                self._skipped.add(packet)
                continue
            if self._skipped.size:
                if not packet.size:  # The decoder is only being emptied: no good packet followed.
                    return
                if self._kind == "aac":
                    self._skipped.size += self._passed_before(packet)
            self._bytes += packet.size
            yield from frames

    def _packets(self) -> Iterator["av.Packet[av.AudioStream]"]:
        packet = None
        try:
            for packet in self._container.demux(self._stream):
                yield packet
        except av.InvalidDataError:
            # What follows the last packet is no loss if the length vouches for it, or it is tiny.
            end = (packet.pos or 0) + packet.size if packet else 0
            is_tiny = (self._container.size or 0) - end <= _ID3V1_BYTES
            if not (is_tiny or states_length(self._container)):
                raise

    def _passed_before(self, packet: "av.Packet[av.AudioStream]") -> int:
        """Count the bytes that FFmpeg passed over to find a packet: its `pos` leaves them out."""
        position = self._file.tell()
        self._file.seek((packet.pos or 0) + self._passed)
        count = self._file.read(_MOST_PASSED_BYTES).find(bytes(packet))
        self._file.seek(position)
        if count < 0:
            raise UnreadableError(DAMAGED)
        self._passed += count
        return count

    def _leap(self, time: float | None) -> float:
        return 0 if time is None or self._clock is None else time - self._clock

    def _bridge(self, time: float | None, step: float) -> float:
        """Account for the sound missing before a frame of `step` seconds, and return its length."""
        skipped = self._skipped
        self._skipped = _Skipped()
        if self._kind in _BARE:
            seconds = 0 if skipped.has_tag else step * round(self._seconds_of(skipped.size) / step)
        else:
            seconds = leap if (leap := self._leap(time)) > 0 else skipped.seconds
        self._filled += seconds
        require_short(self._filled)
        # Recorders of calls leave pauses out of Opus, even in Ogg.
        if skipped.size or self._stream.name != "opus":
            self._lost += seconds
        if self._stated:
            self._require_little_lost(max(self._stated, self._decoded + self._filled))
        return seconds

    def _seconds_of(self, size: int) -> float:
        return size * self._decoded / max(self._bytes, 1)

    def _require_whole(self) -> None:
        skipped = self._skipped
        length = self._decoded + self._filled
        if skipped.size and not length:
            raise UnreadableError(DAMAGED)
        # A loss that was told from its size may have lasted longer.
        reached = max(length + self._lost, self._clock or 0)
        ends_badly = skipped.size and self._kind in _ENDING_ON_A_PACKET
        if ends_badly or is_cut_short(self._file, self._container, self._stream, reached):
            raise UnreadableError(f"it is cut short, after {length:.1f} s")
        is_trailer = skipped.has_tag or states_length(self._container)
        tail = 0 if is_trailer else self._seconds_of(skipped.size - skipped.zeros)
        self._lost += tail
        self._require_little_lost(length + tail)

    def _require_little_lost(self, length: float) -> None:
        if self._lost > MOST_LOST * length:
            raise UnreadableError(f"it is damaged, with {self._lost:.1f} s of {length:.1f} s lost")


class _Skipped:
    """What is known of a run of packets that could not be decoded."""

    def __init__(self) -> None:
        self.size = self.zeros = 0
        self.seconds = 0.0
        self.has_tag = False

    def add(self, packet: "av.Packet[av.AudioStream]") -> None:
        data = bytes(packet)
        self.size += len(data)
        self.zeros += data.count(0)
        if packet.duration:
            self.seconds += max(float(packet.duration * packet.time_base), 0)
        self.has_tag |= bool(_LONG_TAG.search(data))


def _silence(seconds: float, like: av.AudioFrame) -> Iterator[av.AudioFrame]:
    count = round(seconds * like.sample_rate)
    most = 1 << 16
    for start in range(0, count, most):
        frame = av.AudioFrame("flt", like.layout, min(count - start, most))
        frame.sample_rate = like.sample_rate
        frame.planes[0].update(bytes(frame.planes[0].buffer_size))
        yield frame
