import pandas as pd
import pytest

from dsa_core.data.variables import VARIABLES, codes_of, find_variable


@pytest.mark.parametrize("system", ["loinc", "mimic", "eicu", "clif"])
def test_each_code_has_one_variable_and_a_unit_that_converts(system):
    listed = [code for each in VARIABLES.values() for code in each.codes.get(system, ())]
    assert len(listed) == len(codes_of(system)) > 30
    for variable, unit, _ in codes_of(system).values():
        assert not unit or VARIABLES[variable].conversion(unit)


def test_loinc_codes_have_their_check_digit_and_are_known_as_names():
    for code, meaning in codes_of("loinc").items():
        digits = [int(digit) for digit in reversed(code.replace("-", ""))]
        assert (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0
        assert find_variable(code) == find_variable(f"LOINC/{code}") == meaning


def test_mimic_codes_are_in_its_dictionaries(test_data):
    folder = test_data / "data/mimic4_demo"
    charted = pd.read_csv(folder / "icu/d_items.csv.gz")["itemid"]
    blood = pd.read_csv(folder / "hosp/d_labitems.csv.gz").query("fluid == 'Blood'")["itemid"]
    assert set(map(int, codes_of("mimic"))) <= {*charted, *blood}
