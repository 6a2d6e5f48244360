from spinemri.datasets.reports import ReportedDisc, reported_discs


def test_a_herniation_keeps_its_own_side_and_other_discs_are_normal():
    discs = reported_discs("L4-5: Rt paracentral disc protrusion compressing the left root.\nL5/S1 diffuse bulge")
    assert discs["L4-L5"] == ReportedDisc("herniation", "right", "subarticular")
    assert (discs["L5-S1"].shape, discs["L3-L4"].shape) == ("bulge", "normal")


def test_what_is_denied_unplaced_or_in_the_neck_is_not_taken():
    assert reported_discs("L4-L5: no disc herniation")["L4-L5"].shape == "normal"
    assert reported_discs("Diffuse disc bulges") == reported_discs("C5-6 disc protrusion") == {}
