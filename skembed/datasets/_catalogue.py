"""The public graphs: who made them, and where their files are."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from skembed.datasets import _readers as read


class Source(NamedTuple):
    path: str
    sha256: str
    #: The local name, where the path's own would be unclear or clash with another.
    name: str | None = None


class Entry(NamedTuple):
    makers: str
    read: Callable[..., read.Parts]
    repository: str
    commit: str
    sources: list[Source]


CATALOGUE = {
    "cora": Entry(
        "McCallum et al. 2000; LINQS (Sen et al. 2008).",
        read.citations,
        "shchur/gnn-benchmark",
        "1e72912a0810cdf27ae54fd589a3b43358a2b161",
        [
            Source(
                "data/npz/cora.npz",
                "068e22d90c3849b4057dfb05851741428992af058efcd4e7ebb4186f3d581de2",
            )
        ],
    ),
    "citeseer": Entry(
        "Giles et al. 1998; LINQS (Sen et al. 2008).",
        read.citations,
        "shchur/gnn-benchmark",
        "1e72912a0810cdf27ae54fd589a3b43358a2b161",
        [
            Source(
                "data/npz/citeseer.npz",
                "280278b21b434c047922e8389518861416fb3ad39389c27865ff0e6bbb0aaab7",
            )
        ],
    ),
    "pubmed": Entry(
        "Namata et al. 2012 (LINQS).",
        read.pubmed,
        "cszhangzhen/ANRL",
        "c24bf13ca864750160a3f10fe2ab419538db4b30",
        [
            Source(
                "graph/pubmed.edgelist",
                "44fc8a4bcd113e109389c761982fd1b12ed521c98ca92a40e0a889ff8b6febae",
            ),
            Source(
                "graph/pubmed.feature.mat",
                "adc096087a0e226b05d08bd3f5f9b2b36c529451a9e47bafb7e7f06713fd0a83",
            ),
            Source(
                "graph/pubmed.label",
                "33493be0829f44df50e3d495be7ba0c34034194e3e552f6b552bfeef751d223e",
            ),
        ],
    ),
    "wiki": Entry(
        "Yang et al. 2015 (TADW).",
        partial(read.matlab, ("W", "fea", "gnd")),
        "karenlatong/AGC-master",
        "7425be3b6b9cc2b0adaf65b184f3cbb9beb1af7b",
        [Source("wiki.mat", "1b59b0b19cbf398bbc5c1c940f3c262300bcd56dae04890094666f9d220533b3")],
    ),
    "blogcatalog": Entry(
        "Huang, Li and Hu 2017 (LANE); crawl by Tang and Liu.",
        partial(read.matlab, ("Network", "Attributes", "Label")),
        "GRAND-Lab/CoLA",
        "c2b5273fe6368509dfc558a485764003f5f18ca3",
        [
            Source(
                "raw_dataset/BlogCatalog/BlogCatalog.mat",
                "886e1d8dec043588247ef7188fe6459f2ba657b6b9211d73f255d28b42f06b0c",
            )
        ],
    ),
    "acm": Entry(
        "Wang et al. 2019 (HAN).",
        partial(read.multiplex, ("PAP", "PLP")),
        "googlebaba/WWW2020-O2MAC",
        "f663628eddd253c23c5c60f5a098c1ad38e92e6d",
        [
            Source(
                "data/ACM3025.mat",
                "b10e486a49892307a56a3d9ad48128a948d2bf2da19db9e6e7f79c6622529fdc",
            )
        ],
    ),
    "imdb": Entry(
        "Park et al. 2020 (DMGI).",
        read.imdb,
        "sirius-co/CJEMN-KDD2025",
        "ed18f78a5b9de50c6022167f7b473b7f564ec014",
        [
            Source(
                "data/IMDB.zip", "6303f740ea9c975cdac1179b122013ba87833a1414782f7dfea51a4da0559cf6"
            )
        ],
    ),
    "chameleon": Entry(
        "Rozemberczki, Allen and Sarkar 2021.",
        read.pages,
        "benedekrozemberczki/MUSAE",
        "5f901232957b6c9985d750aac48cda39a4b24285",
        [
            Source(
                "input/edges/chameleon_edges.csv",
                "b90d671846530ea7c0f6f6d0e3be98eb512ecd8e9741811940fe4029d991b266",
            ),
            Source(
                "input/features/chameleon.json",
                "a958c2158cb81bb05cc01f5605ffb3449a7b20b389c8f1e94a0da61dbed6bdbe",
                "chameleon_features.json",
            ),
            Source(
                "input/target/chameleon_target.csv",
                "5816b4731cbd156738095550d1f6e37caf6f4dabe1d660c035156408ae6bae43",
            ),
        ],
    ),
    "minesweeper": Entry(
        "Platonov et al. 2023.",
        read.heterophilous,
        "yandex-research/heterophilous-graphs",
        "a431395582e929d88271309716bea4fe24ce6318",
        [
            Source(
                "data/minesweeper.npz",
                "e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3",
            )
        ],
    ),
    "tolokers": Entry(
        "Platonov et al. 2023; Toloka.",
        read.heterophilous,
        "yandex-research/heterophilous-graphs",
        "a431395582e929d88271309716bea4fe24ce6318",
        [
            Source(
                "data/tolokers.npz",
                "dacf3ac94cec53d03cd2adb5255c08b33dee1656c33ca8164a464bd9450a1667",
            )
        ],
    ),
    "twitch-partners": Entry(
        "Rozemberczki, Allen and Sarkar 2021.",
        read.twitch,
        "benedekrozemberczki/MUSAE",
        "5f901232957b6c9985d750aac48cda39a4b24285",
        [
            Source(
                "input/edges/DE_edges.csv",
                "54feaf3e3e70a485fe07f8611e4d2677841b97f77b8358204bcf4a48cc884d86",
            ),
            Source(
                "input/target/DE_target.csv",
                "2188f58a093bb9db363d3eaf7c3a52c2adc8ff6b23cbcb4f53875f87061c0321",
            ),
        ],
    ),
    "house-knn": Entry(
        "Pace and Barry 1997; the edges are ours.",
        read.houses,
        "ageron/handson-ml2",
        "1e2115277b50f6c584cd668fa30e3af309a5b136",
        [
            Source(
                "datasets/housing/housing.csv",
                "8a3727f4cf54ac1a327f69b1d5b4db54c5834ea81c6e4efc0d163300022a685e",
            )
        ],
    ),
    "blogcatalog10k": Entry(
        "Tang and Liu 2009.",
        read.bloggers,
        "phanein/deepwalk",
        "6e6dff245e4692e9bea47e9017c1034e51afbf29",
        [
            Source(
                "example_graphs/blogcatalog.mat",
                "d4f4fb89ce1ccd4b7e2a183386c000773cc9362cc61f1be5b246a6d9c259da8f",
                "blogcatalog10k.mat",
            )
        ],
    ),
    "dblp51k": Entry(
        "Tang et al. 2008.",
        read.communities,
        "THUDM/ProNE",
        "873630a5943f3eba8f4bbc9751fdf16af98d2171",
        [
            Source(
                "data/dblp.ungraph",
                "dfffc3dacacfc2af2b0b924e14d9b5730702c27cf86cc59a3b8d1822e4f6aaee",
            ),
            Source(
                "data/dblp.cmty", "9d18fa32e37ff9f1489321f94586ec8022026c8fe6f19a78bf1d51ca4cbea6b9"
            ),
        ],
    ),
    "as20graph": Entry(
        "University of Oregon Route Views; SNAP.",
        read.routers,
        "snap-stanford/snap",
        "6924a035aabd1ce0a547b94e995e142f29eb5040",
        [
            Source(
                "examples/as20graph.txt",
                "20176d41ef35c04a929bd088fe6ef491ab8eb88403dd227fc862f211ad5f25b5",
            )
        ],
    ),
    "lastfm-user-item": Entry(
        "Cantador et al. 2011 (HetRec); the split is that of this copy.",
        read.listens,
        "gusye1234/LightGCN-PyTorch",
        "947ca2b3b1d2d3545b114145710cb06c4e57b3d2",
        [
            Source(
                "data/lastfm/data1.txt",
                "c82af3228cbbda2f55a39244de09ed93292894f1d0d9f1908ebb57e27598fded",
                "lastfm_train.txt",
            ),
            Source(
                "data/lastfm/test1.txt",
                "de4417c0e6123284ce59a0934bcf5288ec1ec8774a18a1eef453c9952dfa48f9",
                "lastfm_test.txt",
            ),
        ],
    ),
    "bitcoin-otc": Entry(
        "Kumar et al. 2016.",
        read.ratings,
        "alessandro-canevaro/BondPercolation",
        "962d33b46b068813c211c9206f0588a174e1fe1d",
        [
            Source(
                "data/soc-sign-bitcoinotc.csv",
                "234e9b01a4a062c81a21bf2d87c497d34891b38d656807a9c84e211adfa6bf14",
            )
        ],
    ),
}
