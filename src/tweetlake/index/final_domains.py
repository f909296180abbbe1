"""The index of where links led. It follows from the index of URLs and the table of links, and is never stored."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tweetlake.index.definitions import Definition, IndexSet
from tweetlake.index.encoding import encode
from tweetlake.index.reading import IndexFile, Numbered
from tweetlake.index.writing import build_from_pairs
from tweetlake.runtime.arrays import whole
from tweetlake.store.folder import Folder
from tweetlake.store.link_tables import LINKS, known_about
from tweetlake.store.manifest import Manifest

FINAL_DOMAIN = Definition("final_domain", "folded", ("urls",))


def attach_final_domains(folder: Folder, manifest: Manifest, files: list[IndexFile]) -> None:
    index_set = IndexSet(f"final domains {hash(tuple(LINKS.files(manifest)))}", (FINAL_DOMAIN,), ())
    if not (files := [file for file in files if index_set.name not in file.attached]):
        return
    links = known_about(LINKS, folder, manifest, None, ["url", "final_domain"]).drop_null()
    urls, url_codes = encode(whole(links["url"]), "text")
    domains, domain_codes = encode(whole(links["final_domain"]), "folded")
    domain_of = domain_codes[np.argsort(url_codes)]
    for file in files:
        codes = file["url"].keys.find(urls)
        places, rows = file["url"].pairs(codes[codes >= 0])
        # The map keeps the file alive after its folder is gone.
        with TemporaryDirectory() as temporary:
            build_from_pairs(
                path := Path(temporary, "index"), file, FINAL_DOMAIN, domains, domain_of[codes >= 0][places], rows
            )
            file.attach(index_set, Numbered(path))
