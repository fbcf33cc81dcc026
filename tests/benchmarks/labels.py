"""The coverage and width of corrected intervals: `python -m tests.benchmarks.labels`."""

from tests.support.simulated_labels import World, simulate

FAIR = World(passes_right=0.95, passes_wrong=0.075)
KINDS = {
    "15 points too kind": (World(), None),
    "15 points too kind, wrong both ways": (World(passes_right=0.9, passes_wrong=0.525), None),
    "15 points too kind, true rate 80%": (World(0.8, 1, 0.75), None),
    "15 points too kind, 5 reps and crashes": (World(cases=100, reps=5, crashes=0.1), None),
    "15 points too kind, 30 labels": (World(labels=30), None),
    "2 points too kind": (World(passes_wrong=0.05), None),
    "2 points too kind, 50 labels": (World(passes_wrong=0.05, labels=50), None),
    "true rate 97%": (World(0.97, 0.99, 0.3), None),
    "a coin toss": (World(passes_right=0.75, passes_wrong=0.75), None),
    "pair: kind to one arm only": (World(labels=100), FAIR._replace(labels=100)),
    "pair: 20 labels each": (World(0.7, labels=20), FAIR._replace(labels=20)),
    "pair: 150 and 50 labels": (World(0.7, labels=150), FAIR._replace(labels=50)),
}

if __name__ == "__main__":
    print("| judge | coverage | width | labels alone | wider | bias |")
    for name, worlds in KINDS.items():
        found = simulate(*worlds)
        widths = f"{found.width * 100:.1f} | {found.width_alone * 100:.1f}"
        print(f"| {name} | {found.coverage:.1%} | {widths} | {found.wider} | {found.bias:+.3f} |")
