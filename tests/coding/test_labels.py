"""Labels and the classifier."""

import pytest

from tests.helpers import file_of, ids, load, load_subjects, rows, tweet
from tweetlake import SourceError, UsageError


def post(lake, number):
    return lake.select(f"id:{number}").search().to_pylist()[0]


def test_labels_and_predictions_stay_apart(lake):
    subjects = load_subjects(lake)
    given_labels = "".join(f"{number};{name};\n" for number, name in list(subjects.items())[:60])
    table = file_of(f'Tweet ID;Label;Event\n{given_labels}1;;"Sandy; Irene"\n777;vote;\n'.encode(), "labels.csv")
    assert rows(lake.label(table)) == [(61, 60, 1)]
    assert (post(lake, 1)["labels"], post(lake, 1)["events"]) == ([subjects["1"]], ["Sandy", "Irene"])
    report = lake.select().classify()
    assert min(report["precision"].to_pylist() + report["recall"].to_pylist()) > 0.9
    assert sum(report["predicted"].to_pylist()) == 240
    for row in lake.select().search().to_pylist():
        is_given = int(row["id"]) <= 60
        assert (bool(row["labels"]), row["predicted_label"]) == (is_given, None if is_given else subjects[row["id"]])
    lake.label(file_of(b'{"id": 61, "labels": ["Other"]}\n{"id": 1, "labels": []}', "more.jsonl"))
    assert (post(lake, 61)["predicted_label"], post(lake, 1)["labels"], len(post(lake, 1)["events"])) == (None, [], 2)
    with pytest.raises(UsageError, match="Only one text has the label 'Other'"):
        lake.select().classify()
    load(lake, [tweet(777), tweet(61)], "later")
    assert ids(lake, "collection:later label:VOTE,other") == ["61", "777"]
    with pytest.raises(SourceError, match="rounded"):
        lake.label(file_of(b"id,label\n1.2E+17,x", "excel.csv"))
