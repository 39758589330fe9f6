"""Out-of-hospital cardiac arrest: the odds of a patient who is still in CPR, minute by minute.

Built on TACOM (Kim et al., J Med Internet Res 2021;23(7):e28361). Data flows one way:
`registry` → `training` → `model`, or `groups` → `population` → `reference` → `model`. A model then
gives an `assessment` of a patient, or an `audit` of a registry. All follow the fields in `schema`.
"""
