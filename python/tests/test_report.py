import json
from html.parser import HTMLParser
from pathlib import Path

import driftline
import pandas as pd
import pytest


def test_scores_are_the_commands_from_memory_or_disk(frame, command):
    result = driftline.reconstruct(frame)
    result.write("out")
    expected = json.loads(command("evaluate", "out", "--truth", frame.path, "--json"))
    assert expected["tpc"]["efficiency"] > 0.9
    for found, truth in [(result, frame), ("out", frame), (dict(result), dict(frame))]:
        assert driftline.evaluate(found, truth) == expected


def test_anyones_lists_are_scored_by_mapped_labels():
    hits = {"x": [100.0] * 90, "y": [0.0] * 90, "z": [0.0] * 90, "IdTruth": [1] * 30 + [2] * 30 + [3] * 30}
    lists = {"track_id": [0] * 30 + [1] * 30, "cluster_id": [*range(30), *range(45, 75)]}
    mapping = {"tpc_points": {"source": "T", "particle_id": "IdTruth"}}
    scores = driftline.evaluate({"tpc_track_clusters": lists}, {"T": hits}, mapping=mapping)["tpc"]
    assert (scores["efficiency"], scores["fake_rate"]) == pytest.approx((1 / 3, 1 / 2))


def test_a_misspelt_cut_is_refused(star):
    with pytest.raises(driftline.SettingsError, match="minpt.*min_pt"):
        driftline.evaluate(driftline.reconstruct(star), star, minpt=1)


def test_a_report_is_a_file_a_dict_and_a_notebooks_frame(star):
    result = driftline.reconstruct(star)
    report = driftline.report(result, star, min_pt=0.3)
    report.write("report.html")
    report.write("report.json")
    assert json.loads(Path("report.json").read_text()) == report.figures
    assert report.figures["scores"] == driftline.evaluate(result, star, min_pt=0.3)

    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)["srcdoc"]))
    parser.feed(report._repr_html_())
    assert tags == [("iframe", Path("report.html").read_text())]


def test_labels_follow_rows_that_a_mapping_keeps_and_a_lone_table_is_a_truth(star):
    hits = star["tpc_points"].to_pandas().assign(particle_id=star["tpc_point_truth"]["particle_id"], kind=1)
    hits.to_csv("hits.csv")
    result = driftline.reconstruct(hits, "star")
    expected = driftline.evaluate(result, {"tpc_points": hits})["tpc"]
    assert expected["efficiency"] > 0.7
    assert driftline.evaluate(result, hits)["tpc"] == driftline.evaluate(result, "hits.csv")["tpc"] == expected

    mixed, mapping = pd.concat([hits[:500].assign(kind=0), hits]), {"tpc_points": {"keep": {"kind": 1}}}
    result = driftline.reconstruct(mixed, "star", mapping=mapping)
    assert driftline.evaluate(result, mixed, mapping=mapping)["tpc"] == expected
