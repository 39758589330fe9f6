"""Out-of-hospital cardiac arrest: the odds of a patient who is still in CPR, minute by minute.

Built on TACOM (Kim et al., J Med Internet Res 2021;23(7):e28361). Data flows one way:
`registry` or `simulator` → `training` → `model` → `assessment`, all by the fields in `schema`.
"""
