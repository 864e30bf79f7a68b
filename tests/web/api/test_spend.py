def test_spend_as_json_and_csv(api, lab):
    lab.ready(labels={"team": "nlp"})
    lab.outage("1h")
    (row,) = api.viewer.items("/spend", by="label", label="team")
    assert (row["key"], round(row["estimated_cost"], 2)) == ("nlp", 21.6)
    export = api.viewer.get("/spend.csv", by="day")
    assert (export.mimetype, len(export.text.splitlines())) == ("text/csv", 31)
    assert list(api.get("/spend", by="label").json["errors"]) == ["label"]
    assert list(api.get("/spend", since="2031-01-01").json["errors"]) == ["since"]
