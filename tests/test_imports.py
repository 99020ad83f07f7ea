import grimp
import networkx as nx


def test_no_files_import_each_other_in_a_circle():
    found = grimp.build_graph("app", "odograph", "workers", cache_dir=None)
    imports = nx.DiGraph(
        (module, imported)
        for module in found.modules
        for imported in found.find_modules_directly_imported_by(module)
    )
    assert len(imports) > 300
    assert [part for part in nx.strongly_connected_components(imports) if len(part) > 1] == []
