"""The identities under which matchbench 0.1 stored the rows of built-in matchers, by name and revision."""

RELEASED_IDENTITIES = {
    ("orb", "1"): "593d30b08ec0d4bdb34a641c5c8074518d24b36efdb1130f16d36cd7a8066317",
    ("sift", "1"): "b253ac6d6a7bd5f47d04ce344a23149880be0bb6dc32d407be906ef450b89df3",
    ("xfeat", "1"): "55de8db77d41b1d617ac672ab5e9e183ff8333b611afd3f90402c7d04a1c8c9a",
    ("aliked-lightglue", "1"): "b07463b55948cc9f3b67fb231131abd9872a394b0e170dfd2402377d3b46dbe3",
    ("loftr", "1"): "699f262767494696f8663f856d2950eb570450b5a4f5bb9134e8bc6cca8a629a",
    ("mast3r", "1"): "7c9b1a55f77c669faf4ba7d08d464502754bd78b16ba0fac1f2c8e91ae8bf2db",
    ("xfeat-lighterglue", "1"): "16c4fe4bf6171980ca9911d4fdf3d4d36a6fea8beaf94e49d41514f3d114bcaf",
    ("disk-lightglue", "1"): "7c9fc3364492de0cf3569e7d3ccaec0f96d93cd50dee0a6abda4b6c9a243e881",
    ("roma", "1"): "631d127cdfb73bf935e8c9b6e7e479ea4dfecd3735753bf974b62aab6215a4cc",
}
