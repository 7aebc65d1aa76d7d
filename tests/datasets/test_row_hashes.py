"""Stores hold the hashes of rows, so their values are fixed."""

from hashlib import blake2b, sha256
from pathlib import Path
from struct import pack

from polyfuse.datasets.table_folders import TableFolder


def test_a_row_is_hashed_as_stores_expect():
    Path("labels.csv").write_text("id,label\np,cat\nq,dog\n")
    Path("a.csv").write_text("id,Y,x\nq,1.5,-0\np,2.5,3\n")
    Path("b.csv").write_text("id,z\nq,0.25\n")
    p, q = TableFolder(Path()).samples()

    salt = sha256(b"[('a', ('Y', 'x')), ('b', ('z',))]").digest()
    assert q.digest == sha256(salt + pack("<3f", 1.5, -0.0, 0.25) + b"q").hexdigest()[:32]

    def hashed(*cells):
        return blake2b(pack(f"<{len(cells)}f", *cells), digest_size=8).hexdigest()

    layout = ",".join(sha256(view).hexdigest()[:8] for view in (b"a ['x', 'y']", b"b []"))
    assert p.content == f"{layout} {hashed(3, 2.5)} -"
    assert q.content == f"{layout} {hashed(0, 1.5)} {hashed(0.25)}"
