unsmear_layer(nn PUBLIC unsmear::kernels)
