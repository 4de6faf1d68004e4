"""Classifiers that predict a patient's ICD-9 groups from her notes.

Import from the modules: some of them load torch or gensim, which takes seconds.
"""
