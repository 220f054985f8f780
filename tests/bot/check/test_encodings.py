from support.repository import Repository, failed


def project(root, encoding, more=""):
    repository = Repository(root)
    repository.write("données/a.md", "")
    (root / "données/a.md").write_bytes("The café refunds within 30 days.".encode(encoding))
    repository.write_records("q.jsonl", [{"id": "1", "text": "café", "doc_ids": ["a.md"]}])
    (root / "rbot.toml").write_bytes(
        f'corpus = "données"\nqueries = "q.jsonl"\n{more}'.encode("cp1252")
    )
    return repository.baseline()


def test_an_unchanged_tree_with_a_windows_1252_config_passes(tmp_path):
    done = project(tmp_path, "utf-8").rbot("check", "--base", "HEAD")
    assert done.code == 0, done


def test_a_change_of_encoding_is_measured(tmp_path):
    repository = project(tmp_path, "mac_roman", 'encoding = "mac_roman"\n')
    config = tmp_path / "rbot.toml"
    config.write_bytes(config.read_bytes().replace(b"mac_roman", b"cp1251"))
    repository.rbot("snapshot")
    assert "recall" in str(failed(repository.check("--base", "HEAD")))

    config.write_bytes(config.read_bytes().replace(b"cp1251", b"turkish"))
    done = repository.rbot("snapshot")
    assert done.code == 2
    assert "rbot.toml:3" in done.err
